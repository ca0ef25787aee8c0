"""The `oidc` auth-provider: uses the kubeconfig's id-token, and refreshes and saves it once it has expired."""

import base64
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar
from urllib.parse import quote_plus, urlencode, urlsplit

import msgspec

from footprint.connection.files import read_document
from footprint.connection.flags import ConfigError
from footprint.connection.proxies import proxy_for
from footprint.connection.tls import read_pem, tls_context
from footprint.core.documents.yaml_writing import to_yaml

T = TypeVar("T")

_MARGIN_SECONDS = 10  # a token counts as expired this early, since clocks differ
_TIMEOUT_SECONDS = 30


class IdToken(NamedTuple):
    value: str
    expires_at: float


class _Claims(msgspec.Struct):
    exp: float = 0


class _Issuer(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str | None = None


def id_token(settings: Mapping[str, str], file: Path, user_name: str, now: float) -> IdToken:
    """Returns a valid id-token. `settings` is the provider's config, which is under `user_name` in `file`."""
    for name in ("idp-issuer-url", "client-id"):
        if not settings.get(name):
            raise ConfigError(f"the oidc auth-provider needs {name}")
    if settings.get("id-token") and now < (token := _parse(settings["id-token"])).expires_at:
        return token
    if not settings.get("refresh-token"):
        raise ConfigError("there is no valid oidc id-token, and no refresh-token to get one with; log in again")
    # An issuer may accept a refresh token only once, so it is not spent until the new one can be saved.
    with _locked_for_writing(file) as stream:
        document = read_document(file)
        stored = next(user for user in document["users"] if user.get("name", "") == user_name)
        tokens = _refresh(settings)
        stored["user"]["auth-provider"]["config"] |= {
            "id-token": tokens.id_token,
            "refresh-token": tokens.refresh_token or settings["refresh-token"],
        }
        stream.write(to_yaml(document))
        stream.truncate()
    return _parse(tokens.id_token)


def _parse(token: str) -> IdToken:
    try:
        _, payload, _ = token.split(".")
        claims = msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims)
    except (ValueError, msgspec.DecodeError):
        raise ConfigError("the oidc id-token is not a JWT") from None
    return IdToken(token, claims.exp - _MARGIN_SECONDS)


@contextmanager
def _locked_for_writing(file: Path) -> Iterator[TextIO]:
    """Takes the lock file that kubectl takes, and opens the kubeconfig without emptying it."""
    lock = file.with_name(f"{file.name}.lock")
    try:
        lock.touch(exist_ok=False)
        try:
            with file.open("r+", encoding="utf-8") as stream:
                yield stream
        finally:
            lock.unlink()
    except OSError as error:
        raise ConfigError(f"the oidc id-token has expired, and a new one cannot be saved: {error}") from None


def _refresh(settings: Mapping[str, str]) -> _Tokens:
    client, secret = settings["client-id"], settings.get("client-secret", "")
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    basic = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
    try:
        discovery = f"{settings['idp-issuer-url'].removesuffix('/')}/.well-known/openid-configuration"
        endpoint = _ask(settings, _Issuer, discovery).token_endpoint
        try:
            return _ask(settings, _Tokens, endpoint, form, {"Authorization": f"Basic {basic}"})
        except urllib.error.HTTPError:  # some issuers take the client's name and secret only in the form
            form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
            return _ask(settings, _Tokens, endpoint, form)
    except (OSError, HTTPException, ValueError, msgspec.DecodeError) as error:
        raise ConfigError(f"cannot refresh the oidc id-token at {settings['idp-issuer-url']}: {error}") from None


def _ask(
    settings: Mapping[str, str],
    answer: type[T],
    url: str,
    form: Mapping[str, str] | None = None,
    headers: dict[str, str] | None = None,
) -> T:
    field = "idp-certificate-authority"
    authority = read_pem(settings.get(field, ""), settings.get(f"{field}-data", ""), field)
    proxy = proxy_for(url)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({urlsplit(url).scheme: proxy} if proxy else {}),
        urllib.request.HTTPSHandler(context=tls_context(authority=authority)),
    )
    request = urllib.request.Request(url, urlencode(form).encode() if form else None)
    for name, value in (headers or {}).items():
        request.add_unredirected_header(name, value)
    with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
        return msgspec.json.decode(response.read(), type=answer)

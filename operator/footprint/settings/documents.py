"""Settings from the documents that hold them: our Config, and Kueue's Configuration."""

from typing import Any, get_args

from footprint.api import API_VERSION
from footprint.documents.document import DocumentError
from footprint.documents.parsing import parse_text
from footprint.kinds.custom import read_kinds
from footprint.manifest.field import Field, InputError
from footprint.rules.kueue import Defaulting, KueueSettings, Transformation
from footprint.settings import NEWEST_VERIFIED, OLDEST_KNOWN, Settings, parse_version

_CONFIG_MAP_KEY = "controller_manager_config.yaml"


def read_settings(
    *,
    kube_version: str | None = None,
    kueue_config: Any = None,
    kueue_defaulting: Defaulting = "limits-first",
    config: Any = None,
) -> Settings:
    version = NEWEST_VERIFIED if kube_version is None else parse_version(kube_version)
    if version < OLDEST_KNOWN:
        raise InputError(f"Kubernetes {kube_version} is older than 1.{OLDEST_KNOWN[1]}, the oldest whose rules we know")
    ours = Field(config)
    if ours:
        ours.only_keys("apiVersion", "kind", "kinds", "ignoredResources", "extendedResourceToleration")
        for key, expected in (("apiVersion", API_VERSION), ("kind", "Config")):
            if ours[key].text() != expected:
                raise ours[key].error(f"must be {expected}")
    return Settings(
        version=version,
        kueue=_read_kueue(Field(kueue_config), kueue_defaulting),
        kinds=read_kinds(ours["kinds"]),
        ignored_resources=frozenset(ours["ignoredResources"].texts()),
        extended_resource_toleration=ours["extendedResourceToleration"].flag(),
    )


def _read_kueue(document: Field, defaulting: Defaulting) -> KueueSettings:
    if defaulting not in get_args(Defaulting):
        raise InputError(f"Kueue's order of defaulting must be {' or '.join(get_args(Defaulting))}")
    if document["kind"].text() == "ConfigMap":
        document = _unwrap(document["data"][_CONFIG_MAP_KEY].required())
    if document and document["kind"].text() != "Configuration":
        raise document["kind"].error("must be Kueue's Configuration, or the ConfigMap that holds it")
    resources = document["resources"]
    resources.only_keys("excludeResourcePrefixes", "transformations", "deviceClassMappings", "quotaCheckStrategy")
    transformations: dict[str, Transformation] = {}
    for item in resources["transformations"]:
        rule = _read_transformation(item)
        if transformations.setdefault(rule.input, rule) is not rule:
            raise item["input"].error(f"{rule.input} is transformed twice")
    return KueueSettings(
        defaulting=defaulting,
        excluded_prefixes=resources["excludeResourcePrefixes"].texts(),
        transformations=tuple(transformations.values()),
    )


def _unwrap(entry: Field) -> Field:
    try:
        documents = parse_text(entry.text(), _CONFIG_MAP_KEY)
    except DocumentError as error:
        raise entry.error(f"is not YAML: {error}") from None
    if len(documents) > 1:
        raise entry.error(f"must hold one document, not {len(documents)}")
    return Field(documents[0].value if documents else None)


def _read_transformation(item: Field) -> Transformation:
    item.only_keys("input", "strategy", "multiplyBy", "outputs")
    strategy = item["strategy"].text() or "Retain"
    if strategy not in ("Retain", "Replace"):
        raise item["strategy"].error("must be Retain or Replace")
    return Transformation(
        item["input"].required().text(), item["outputs"].resources(), strategy == "Retain", item["multiplyBy"].text()
    )

"""Settings from the documents that hold them: our Config, and Kueue's Configuration."""

from typing import Any, get_args

from footprint.api import API_VERSION
from footprint.autoscaling.nodes.reader import read_configured_pools
from footprint.core.documents.document import DocumentError
from footprint.core.documents.parsing import parse_text
from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.placement import read_selector
from footprint.core.model import Labels, kueue_versions
from footprint.core.model.kueue_versions import KueueVersion
from footprint.kinds.custom import read_kinds
from footprint.kueue.charges import (
    FAIR_STRATEGIES,
    Defaulting,
    FairStrategy,
    KueueSettings,
    Transformation,
    all_namespaces_but,
)
from footprint.settings import NEWEST_VERIFIED, OLDEST_KNOWN, ScoringStrategy, Settings, parse_version

_CONFIG_MAP_KEY = "controller_manager_config.yaml"


def read_settings(
    *,
    kube_version: str | None = None,
    kueue_config: Any = None,
    kueue_version: str | None = None,
    kueue_defaulting: Defaulting | None = None,
    config: Any = None,
) -> Settings:
    version = NEWEST_VERIFIED if kube_version is None else parse_version(kube_version)
    if version < OLDEST_KNOWN:
        raise InputError(f"Kubernetes {kube_version} is older than 1.{OLDEST_KNOWN[1]}, the oldest whose rules we know")
    ours = Field(config)
    if ours:
        ours.only_keys(
            "apiVersion",
            "kind",
            "kinds",
            "nodePools",
            "ignoredResources",
            "extendedResourceToleration",
            "gpuDeviceClasses",
            "scoringStrategy",
        )
        for key, expected in (("apiVersion", API_VERSION), ("kind", "Config")):
            if ours[key].text() != expected:
                raise ours[key].error(f"must be {expected}")
    return Settings(
        version=version,
        kueue=_read_kueue(Field(kueue_config), kueue_version, kueue_defaulting),
        kinds=read_kinds(ours["kinds"]),
        node_pools=read_configured_pools(ours["nodePools"]),
        ignored_resources=frozenset(ours["ignoredResources"].texts()),
        gpu_device_classes=frozenset(ours["gpuDeviceClasses"].texts()) if ours["gpuDeviceClasses"] else None,
        extended_resource_toleration=ours["extendedResourceToleration"].flag(),
        scoring_strategy=_scoring_strategy(ours["scoringStrategy"]),
    )


def _scoring_strategy(name: Field) -> ScoringStrategy:
    if name.text() not in ("", *get_args(ScoringStrategy)):
        raise name.error(f"must be {' or '.join(get_args(ScoringStrategy))}")
    return "MostAllocated" if name.text() == "MostAllocated" else "LeastAllocated"


def _read_kueue(document: Field, version: str | None, defaulting: Defaulting | None) -> KueueSettings:
    if defaulting not in (None, *get_args(Defaulting)):
        raise InputError(f"Kueue's order of defaulting must be {' or '.join(get_args(Defaulting))}")
    if document["kind"].text() == "ConfigMap":
        document = _unwrap(document["data"][_CONFIG_MAP_KEY].required())
    if document and document["kind"].text() != "Configuration":
        raise document["kind"].error("must be Kueue's Configuration, or the ConfigMap that holds it")
    resources, frameworks = document["resources"], document["integrations"]["frameworks"]
    resources.only_keys("excludeResourcePrefixes", "transformations", "deviceClassMappings", "quotaCheckStrategy")
    transformations: dict[str, Transformation] = {}
    for item in resources["transformations"]:
        rule = _read_transformation(item)
        if transformations.setdefault(rule.input, rule) is not rule:
            raise item["input"].error(f"{rule.input} is transformed twice")
    mappings = [(name, item) for item in resources["deviceClassMappings"] for name in item["deviceClassNames"].texts()]
    managed = read_selector(document["managedJobsNamespaceSelector"])
    return KueueSettings(
        device_classes=Labels({name: item["name"].required().text() for name, item in mappings}) if document else None,
        classes_with_sources=frozenset(name for name, item in mappings if item["sources"].value),
        version=None if version is None else _kueue_version(version),
        stated_defaulting=defaulting,
        excluded_prefixes=resources["excludeResourcePrefixes"].texts(),
        transformations=tuple(transformations.values()),
        ignore_undeclared=_ignores_undeclared(resources),
        fair_strategies=_fair_strategies(document),
        integrations=frozenset(frameworks.texts()) if frameworks else None,
        managed_namespaces=all_namespaces_but(document["namespace"].text() or "kueue-system")
        if managed is None
        else managed,
        manages_without_queue=document["manageJobsWithoutQueueName"].flag(),
    )


def _fair_strategies(document: Field) -> tuple[FairStrategy, ...]:
    section, written = document["fairSharing"], document["fairSharing"]["preemptionStrategies"]
    # v1beta1 has a switch, and in v1beta2 the section itself is the switch.
    if not section["enable"].flag(bool(section) and not document["apiVersion"].text().endswith("/v1beta1")):
        return ()
    strategies = tuple(name for name in FAIR_STRATEGIES if name in written.texts())
    if strategies != written.texts():
        raise written.error(f"must be one of {' and '.join(FAIR_STRATEGIES)}, or both in that order")
    return strategies or FAIR_STRATEGIES


def _kueue_version(text: str) -> KueueVersion:
    if version := kueue_versions.parse(text):
        return version
    raise InputError(f"{text[:60]!r} is not a Kueue version; write it like 0.19.2")


def _ignores_undeclared(resources: Field) -> bool:
    strategy = resources["quotaCheckStrategy"]
    if strategy.text() not in ("", "BlockUndeclared", "IgnoreUndeclared"):
        raise strategy.error("must be BlockUndeclared or IgnoreUndeclared")
    return strategy.text() == "IgnoreUndeclared"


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

"""The resources of Spark's own container, as Spark sets them and as Kueue charges them."""

import re

from footprint.core.manifest.field import Field
from footprint.core.model import Record, Requirements
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, Resources

_MIB = 2**20
_DEFAULT_HEAP_MIB = 1024
_MIN_OVERHEAD_MIB = 384
_SIZE = re.compile(r"([0-9]{1,18})(?:([kmgtp])i?b?|(b))?", re.IGNORECASE)


class Role(Record, frozen=True):
    """The driver or the executors of one application."""

    app: Field
    name: str

    @property
    def spec(self) -> Field:
        return self.app[self.name]

    @property
    def conf(self) -> Field:
        return self.app["sparkConf"]

    def setting(self, field: str, conf_key: str) -> Field:
        """Returns a setting from the spec, or else from sparkConf.

        The operator passes the spec's fields last, so they win.
        """
        return self.spec[field] or self.conf[conf_key.format(self.name)]


def real_resources(role: Role) -> Requirements:
    cores = role.setting("coreRequest", "spark.kubernetes.{}.request.cores") or role.setting("cores", "spark.{}.cores")
    memory = _memory_mib(role) * _MIB * UNIT
    requests = Resources({CPU: cores.quantity() if cores else UNIT, MEMORY: memory})
    limits = {MEMORY: memory} | _devices(role)
    if core_limit := role.setting("coreLimit", "spark.kubernetes.{}.limit.cores"):
        limits[CPU] = core_limit.quantity()
    return Requirements(requests, _spec_limits(role).filled_from(limits))


def charged_resources(role: Role) -> Requirements:
    """Returns what Kueue charges: the cpu and memory that Spark requests, and of devices only the spec's `gpu`."""
    return Requirements(real_resources(role).requests, _spec_limits(role))


def unreadable_size(role: Role) -> str:
    """Returns a size that has a Kubernetes unit such as 512Mi, which Kueue refuses, or an empty string."""
    sizes = (role.setting("memory", "spark.{}.memory"), role.setting("memoryOverhead", "spark.{}.memoryOverhead"))
    return next((size.text() for size in sizes if "i" in size.text().lower()), "")


def older_charged_resources(role: Role) -> Requirements:
    """Returns what an older Kueue charges, which leaves out `cores`, the memory overhead and all of sparkConf."""
    requests = {}
    if cores := role.spec["coreRequest"]:
        requests[CPU] = cores.quantity()
    if memory := role.spec["memory"]:
        requests[MEMORY] = _quantity(memory)
    elif not role.conf[f"spark.{role.name}.memory"]:
        requests[MEMORY] = _DEFAULT_HEAP_MIB * _MIB * UNIT  # the operator writes this into the spec
    return Requirements(Resources(requests), _spec_limits(role))


def _spec_limits(role: Role) -> Resources:
    limits, gpu = {}, role.spec["gpu"]
    if cores := role.spec["coreLimit"]:
        limits[CPU] = cores.quantity()
    if memory := role.spec["memoryLimit"]:
        limits[MEMORY] = _quantity(memory)
    if gpu["name"].text() and gpu["quantity"].integer() > 0:
        limits[gpu["name"].text()] = gpu["quantity"].count() * UNIT
    return Resources(limits)


def _devices(role: Role) -> dict[str, int]:
    """Spark's custom resources, such as spark.executor.resource.gpu.amount."""
    amount = re.compile(rf"(spark\.{role.name}\.resource\.([^.]+))\.amount")
    return {
        f"{role.conf[f'{match[1]}.vendor'].required().text()}/{match[2]}": value.quantity()
        for key, value in role.conf.entries()
        if (match := amount.fullmatch(key))
    }


def _memory_mib(role: Role) -> int:
    conf = role.conf
    heap = _mib(role.setting("memory", "spark.{}.memory"), _DEFAULT_HEAP_MIB)
    least = _mib(conf[f"spark.{role.name}.minMemoryOverhead"], _MIN_OVERHEAD_MIB)
    overhead = max(int(heap * _overhead_factor(role)), least)
    total = heap + _mib(role.setting("memoryOverhead", "spark.{}.memoryOverhead"), overhead)
    if role.name == "executor":
        if role.app["type"].text() == "Python":
            total += _mib(conf["spark.executor.pyspark.memory"])
        if conf["spark.memory.offHeap.enabled"].text().lower() == "true":
            total += _mib(conf["spark.memory.offHeap.size"], bare_unit=1)
    return total


def _overhead_factor(role: Role) -> float:
    factor = (
        role.conf[f"spark.{role.name}.memoryOverheadFactor"]
        or role.conf["spark.kubernetes.memoryOverheadFactor"]
        or role.app["memoryOverheadFactor"]
    )
    if not factor:
        return 0.4 if role.app["type"].text() in ("Python", "R") else 0.1
    if not re.fullmatch(r"[0-9]{1,9}\.?|[0-9]{0,9}\.[0-9]{1,20}", factor.text()):
        raise factor.error("must be a number, such as 0.1")
    return float(factor.text())


def _mib(size: Field, default: int = 0, bare_unit: int = _MIB) -> int:
    """Reads a size as the JVM writes it, and rounds it down to MiB."""
    if not size:
        return default
    match = _SIZE.fullmatch(size.text().strip())
    if not match:
        raise size.error("must be a whole number with a unit that Spark knows, such as 512m or 4g")
    return int(match[1]) * (_unit(match[2]) if match[2] else 1 if match[3] else bare_unit) // _MIB


def _quantity(size: Field) -> int:
    """Reads a size as a quantity.

    The operator and Kueue take 512m for 512Mi, and anything without such a unit for a Kubernetes quantity.
    """
    match = _SIZE.fullmatch(size.text().strip())
    return int(match[1]) * _unit(match[2]) * UNIT if match and match[2] else size.quantity()


def _unit(letter: str) -> int:
    return 1 << 10 * ("kmgtp".index(letter.lower()) + 1)

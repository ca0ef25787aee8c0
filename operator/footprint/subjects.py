"""The list of all subjects, and the snapshot that they make up."""

from footprint.admission import subject as admission
from footprint.autoscaling.nodes import subject as nodes
from footprint.autoscaling.replicas import subject as replicas
from footprint.core.state.catalog import Catalog
from footprint.core.state.cluster import Cluster
from footprint.devices import subject as devices
from footprint.disruption import subject as disruption
from footprint.health import subject as health
from footprint.kinds.subject import workload_kinds
from footprint.kueue import subject as kueue
from footprint.quota import subject as quota
from footprint.scheduling import subject as scheduling
from footprint.settings import Settings
from footprint.storage import subject as storage
from footprint.workloads import subject as workloads

_SUBJECTS = (
    workloads.SUBJECT,
    admission.SUBJECT,
    quota.SUBJECT,
    scheduling.SUBJECT,
    kueue.SUBJECT,
    storage.SUBJECT,
    disruption.SUBJECT,
    nodes.SUBJECT,
    replicas.SUBJECT,
    devices.SUBJECT,
    health.SUBJECT,
)


def new_cluster(settings: Settings) -> Cluster:
    """An empty snapshot."""
    return Cluster(settings, (*_SUBJECTS, workload_kinds(settings.kinds)))


def default_catalog() -> Catalog:
    """The kinds that are read where the config file describes no more."""
    return new_cluster(Settings()).catalog

"""Telling whether an object of a kind that we cannot read makes pods."""

from typing import Any

from footprint.core.manifest.search import container_resources, pod_specs
from footprint.kinds.releases import RENDERERS

# These make pods even when nothing in them looks like a container.
_POD_MAKERS = {
    "acid.zalan.do": "postgresql",
    "agent.k8s.elastic.co": "Agent",
    "apm.k8s.elastic.co": "ApmServer",
    "apps.kruise.io": "CloneSet StatefulSet DaemonSet UnitedDeployment BroadcastJob AdvancedCronJob",
    "apps.openshift.io": "DeploymentConfig",
    "argoproj.io": "Workflow CronWorkflow EventBus EventSource Sensor ArgoCD Experiment",
    "actions.github.com": "AutoscalingRunnerSet",
    "actions.summerwind.dev": "RunnerDeployment RunnerSet",
    "beat.k8s.elastic.co": "Beat",
    "cassandra.datastax.com": "CassandraDatacenter",
    "ceph.rook.io": "CephCluster CephFilesystem CephObjectStore",
    "clickhouse.altinity.com": "ClickHouseInstallation",
    "cluster.redpanda.com": "Redpanda",
    "crdb.cockroachlabs.com": "CrdbCluster",
    "databases.spotahome.com": "RedisFailover",
    "datadoghq.com": "DatadogAgent",
    "dragonflydb.io": "Dragonfly",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "flink.apache.org": "FlinkDeployment",
    "fluxcd.controlplane.io": "FluxInstance",
    "grafana.integreatly.org": "Grafana",
    "jaegertracing.io": "Jaeger",
    "k8s.keycloak.org": "Keycloak",
    "k8s.mariadb.com": "MariaDB MaxScale",
    "k8ssandra.io": "K8ssandraCluster",
    "kafka.strimzi.io": "Kafka KafkaNodePool KafkaConnect KafkaMirrorMaker2 KafkaBridge",
    "kibana.k8s.elastic.co": "Kibana",
    "kubeflow.org": "Experiment",
    "kubernetes.dask.org": "DaskCluster DaskJob",
    "kubevirt.io": "VirtualMachine VirtualMachineInstance",
    "logstash.k8s.elastic.co": "Logstash",
    "loki.grafana.com": "LokiStack",
    "minio.min.io": "Tenant",
    "mongodbcommunity.mongodb.com": "MongoDBCommunity",
    "monitoring.coreos.com": "Prometheus PrometheusAgent Alertmanager ThanosRuler",
    "mysql.oracle.com": "InnoDBCluster",
    "nvidia.com": "ClusterPolicy",
    "opensearch.opster.io": "OpenSearchCluster",
    "opentelemetry.io": "OpenTelemetryCollector",
    "operator.victoriametrics.com": "VMAgent VMAlert VMAlertmanager VMAuth VMCluster VMSingle VLCluster VLSingle",
    "operators.coreos.com": "Subscription",
    "pgv2.percona.com": "PerconaPGCluster",
    "pingcap.com": "TidbCluster",
    "platform.confluent.io": "Kafka KRaftController Zookeeper Connect SchemaRegistry",
    "postgres-operator.crunchydata.com": "PostgresCluster",
    "postgresql.cnpg.io": "Cluster Pooler",
    "ps.percona.com": "PerconaServerMySQL",
    "psmdb.percona.com": "PerconaServerMongoDB",
    "pxc.percona.com": "PerconaXtraDBCluster",
    "rabbitmq.com": "RabbitmqCluster",
    "redis.redis.opstreelabs.in": "Redis RedisCluster RedisReplication RedisSentinel",
    "scylla.scylladb.com": "ScyllaCluster",
    "serving.knative.dev": "Service Configuration",
    "serving.kserve.io": "InferenceService LLMInferenceService",
    "sparkoperator.k8s.io": "ScheduledSparkApplication",
    "tekton.dev": "PipelineRun TaskRun",
    "tempo.grafana.com": "TempoStack TempoMonolithic",
    "tuppr.home-operations.com": "KubernetesUpgrade TalosUpgrade",
}
# Words in the classes of Gateways that get proxy pods of their own. Others use shared pods, or a cloud's load balancer.
_GATEWAYS_WITH_PODS = {"eg", "envoy", "istio"}
# Policies describe the pods that they match or amend, and make none.
_POLICY_GROUPS = ("kyverno.io", "gatekeeper.sh", "kubewarden.io", "capsule.clastix.io")
# These hold pod templates or amounts for other objects to use.
_PASSIVE_KINDS = (
    *("Template", "Class", "Quota", "Queue", "ServingRuntime", "ClusterStorageContainer", "LLMInferenceServiceConfig"),
    *("PodDefault", "PodGroup", "Composition"),
)
_ENDED_PHASES = ("Succeeded", "Failed", "Error", "Completed")


def makes_pods(group: str, kind: str, obj: dict[str, Any]) -> bool:
    """Whether a custom resource is known to make pods, or holds a pod template or container resources."""
    is_custom = "." in group and kind != "CustomResourceDefinition"
    status = obj.get("status")
    has_ended = isinstance(status, dict) and status.get("phase") in _ENDED_PHASES
    if not is_custom or has_ended or group.endswith(_POLICY_GROUPS):
        return False
    spec = obj["spec"] if isinstance(obj.get("spec"), dict) else {}
    if (group, kind) == ("gateway.networking.k8s.io", "Gateway"):
        return not _GATEWAYS_WITH_PODS.isdisjoint(str(spec.get("gatewayClassName")).split("-"))
    if (group, kind) == ("kubevirt.io", "VirtualMachine"):
        return bool(spec.get("running", spec.get("runStrategy") not in (None, "Halted")))
    if (group, kind) in RENDERERS or kind in _POD_MAKERS.get(group, "").split():
        return True
    return not kind.endswith(_PASSIVE_KINDS) and (any(pod_specs(obj)) or any(container_resources(obj)))

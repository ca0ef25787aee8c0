"""The kube-footprint.io/v1alpha1 API. crds/ and the reference docs are generated from these types."""

GROUP = "kube-footprint.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
ANNOTATION_PREFIX = f"{GROUP}/"

"""Objects that stand for manifests which have yet to be rendered."""

# The plugin makes an object of one of these kinds for each part of a folder that it passes over.
CHART = ("helm.sh", "Chart")
KUSTOMIZATION = ("kustomize.config.k8s.io", "Kustomization")
JSONNET = ("jsonnet.org", "Jsonnet")
HELMFILE = ("helmfile.readthedocs.io", "Helmfile")

RENDERERS = {
    CHART: "helm template",
    KUSTOMIZATION: "kustomize build",
    HELMFILE: "helmfile template",
    JSONNET: "jsonnet",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "helm template",
    ("helm.cattle.io", "HelmChart"): "helm template",
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "flux build kustomization",
    ("argoproj.io", "Application"): "argocd app manifests",
    ("argoproj.io", "ApplicationSet"): "argocd app manifests",
}

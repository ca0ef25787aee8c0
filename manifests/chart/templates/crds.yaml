{{- /* A template, because Helm never upgrades what is in a chart's crds/ folder. */ -}}
{{ .Files.Get "generated/crds.yaml" }}

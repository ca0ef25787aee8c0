# NoRoom. The cluster has 10 free GPUs, but the notebooks leave only 5 on each node, and a pod needs 8.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: default}
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - name: trainer
        image: example.com/train:1
        resources:
          limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "8"}

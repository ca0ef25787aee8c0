# Now. It is first in the queue, and takes 6 of the 8 GPUs.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/finetune:1
        resources:
          limits: {cpu: "2", nvidia.com/gpu: "3"}
---
# Later. It needs 4 GPUs, and starts when finetune has finished.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  suspend: true
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/sweep:1
        resources:
          limits: {cpu: "2", nvidia.com/gpu: "1"}
---
# Never. It needs 12 GPUs, and the queue has 8.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  suspend: true
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/pretrain:1
        resources:
          limits: {cpu: "2", nvidia.com/gpu: "4"}

# The head and the autoscaled workers, for KubeRay 1.6 or later. Its `ray` is deploy/ray.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: itemtune
spec:
  rayVersion: 2.61.0
  authOptions:
    mode: token # KubeRay keeps it in the secret `itemtune`
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 120
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
      dashboard-host: 0.0.0.0
    template:
      spec:
        enableServiceLinks: false # whose variables would be read as settings
        securityContext: {runAsNonRoot: true, fsGroup: 1000}
        containers:
          - name: head
            image: itemtune
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {cpu: "2", memory: 4Gi}
  workerGroupSpecs:
    - groupName: trials
      minReplicas: 0
      maxReplicas: 16
      rayStartParams:
        memory: "12884901888" # for trials: ITEMTUNE_WORKER_MEMORY in service.yaml
        object-store-memory: "134217728"
      template:
        spec:
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: worker
              image: itemtune
              resources:
                requests: {cpu: "8", memory: 16Gi, ephemeral-storage: 30Gi}
                limits: {cpu: "8", memory: 16Gi}

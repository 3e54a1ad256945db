apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [ray-cluster.yaml, service.yaml]
# Set `newName` to the image that you have built from deploy/Dockerfile and pushed.
images:
  - {name: itemtune, newName: registry.example.com/itemtune, newTag: 0.2.0.dev0}

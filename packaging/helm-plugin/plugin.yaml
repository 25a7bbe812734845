# Helm 4 takes a post-renderer only as a plugin. This one runs the leasekeeper on PATH:
#   helm plugin install packaging/helm-plugin
#   helm install ... --post-renderer leasekeeper --post-renderer-args --image=IMAGE
apiVersion: v1
type: postrenderer/v1
name: leasekeeper
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/post-renderer

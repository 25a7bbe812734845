# Helm 4 takes a post-renderer only as a plugin. This one runs the leasekeeper on PATH:
#   helm plugin install packaging/helm-plugin
#   helm install ... --post-renderer leasekeeper --post-renderer-args --image=IMAGE
apiVersion: v1
type: postrenderer/v1
name: leasekeeper
version: 1.0.0  # of this file, which suits any release
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/post-renderer

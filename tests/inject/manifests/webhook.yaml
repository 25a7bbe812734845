# What operator.yaml gains when the project has a webhook.
apiVersion: v1
kind: Service
metadata:
  name: widget-webhook
  namespace: widget-system
spec:
  ports:
  - port: 443
    targetPort: 9443
  selector:
    control-plane: controller-manager
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widget-validation
webhooks:
- admissionReviewVersions: [v1]
  clientConfig:
    service:
      name: widget-webhook
      namespace: widget-system
      path: /validate
  name: widgets.example.com
  rules:
  - apiGroups: [example.com]
    apiVersions: [v1]
    operations: [CREATE, UPDATE]
    resources: [widgets]
  sideEffects: None

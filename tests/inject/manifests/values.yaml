# Values whose type or meaning is easily lost, in a workload that inject has to change.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: values
  labels: &labels {app: values, version: "010"}
  annotations:
    quoted: "true"
    exponent: '1e3'
    kept: |+
      text

    folded: >-
      one
      two

        indented
unknown:
  plain: [no, on, y, 010, 0x1F, 1e3, 1_000, 1.50, 12345678901234567890, ~, 2001-12-14, 12:30:45]
  quoted: ["no", '010', "1e3", "null", "", "2001-12-14", "tab\t\u2028\U0001F600"]
  tagged: [!!str 5, !!binary aGk=]
  empty:
  no: key
  "010": key
  merged: {<<: *labels, version: 2}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
      - name: main
        image: registry.example/values
        command: [/values]
        args:
        - --leader-elect
        - "010"
        - "no"

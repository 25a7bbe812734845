# Somebody else's chart, with no value for a sidecar or a command.
apiVersion: v2
name: plain
version: 1.0.0

current-context: x
shared: &shared
  tls-server-name: api
contexts:
- name: x
  context: {cluster: c, user: u, namespace: apps}
clusters:
- name: c
  cluster:
    <<: *shared
    server: https://[fd00::1]:6443/k8s/
    certificate-authority-data: LS0tLS1CRUdJTiBYLS0tLS0KLS0tLS1FTkQgWC0tLS0tCg==
    proxy-url: http://u:p@proxy.test
users:
- name: u
  user:
    client-certificate: pem
    client-key: pem
    tokenFile: token
    as: "ann"
    as-groups: ['ops']
    as-user-extra: {a/b: [c]}

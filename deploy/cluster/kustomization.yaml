# Three hubs and three members of etcd: kubectl apply -k deploy/cluster. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: mcphub
resources: [kubernetes/namespace.yaml, kubernetes/etcd.yaml, kubernetes/hub.yaml]

# Where you pushed the images, and the name that teammates use.
images:
  - {name: mcphub, newName: registry.example.com/mcphub, newTag: latest}
  - {name: mcphub-etcd, newName: registry.example.com/mcphub-etcd, newTag: latest}
configMapGenerator:
  - name: hub
    literals: [host=hub.example.com]

secretGenerator:
  - name: hub
    files:
      - secrets/mcphub-key
      - secrets/hub.crt
      - secrets/hub.key
      - secrets/etcd-ca.crt
      - secrets/etcd-client.crt
      - secrets/etcd-client.key
  - name: etcd
    files: [secrets/etcd-ca.crt, secrets/etcd-member.crt, secrets/etcd-member.key]

apiVersion: v1
kind: Service
metadata: {name: etcd}
spec:
  clusterIP: None
  # Members must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: {app: etcd}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: etcd}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: etcd}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: etcd}
spec:
  serviceName: etcd
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: etcd}}
  template:
    metadata: {labels: {app: etcd}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: etcd}}
      containers:
        - name: etcd
          image: mcphub-etcd
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          args:
            - --name=$(POD)
            - --advertise-client-urls=https://$(POD).etcd:2379
            - --initial-advertise-peer-urls=https://$(POD).etcd:2380
            - --data-dir=/data/etcd
            - "--initial-cluster=etcd-0=https://etcd-0.etcd:2380,etcd-1=https://etcd-1.etcd:2380,\
              etcd-2=https://etcd-2.etcd:2380"
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --auto-compaction-retention=1h
            - --client-cert-auth
            - --trusted-ca-file=/secrets/etcd-ca.crt
            - --cert-file=/secrets/etcd-member.crt
            - --key-file=/secrets/etcd-member.key
            - --peer-client-cert-auth
            - --peer-trusted-ca-file=/secrets/etcd-ca.crt
            - --peer-cert-file=/secrets/etcd-member.crt
            - --peer-key-file=/secrets/etcd-member.key
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          # There is no liveness probe: /health fails without a quorum, which a restart does not mend.
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: secrets, secret: {secretName: etcd, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 5Gi}}

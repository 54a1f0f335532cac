# The balancer: each connection goes to a hub that is ready.
apiVersion: v1
kind: Service
metadata: {name: mcphub}
spec:
  type: LoadBalancer
  selector: {app: hub}
  ports:
    - {name: hosts, port: 7450}
    - {name: admin, port: 7451}
---
# The names at which nodes reach each other, also while one starts or drains.
apiVersion: v1
kind: Service
metadata: {name: hub}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: hub}
  ports:
    - {name: peer, port: 7452}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hub}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: hub}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: hub}
spec:
  serviceName: hub
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: hub}}
  template:
    metadata: {labels: {app: hub}}
    spec:
      # Kubernetes unmasks /proc only in a user namespace.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise each start would open the hub's private files to the group.
        fsGroupChangePolicy: OnRootMismatch
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: hub}}
      containers:
        - name: hub
          image: mcphub
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: HOST, valueFrom: {configMapKeyRef: {name: hub, key: host}}}
            - {name: CREDENTIALS_DIRECTORY, value: /secrets}
          args:
            - --listen=0.0.0.0:7450
            - --set=admin-listen=0.0.0.0:7451
            - --set=peer-listen=0.0.0.0:7452
            - --set=peer-address=$(POD).hub:7452
            - --set=node-name=$(POD)
            - --set=public-url=https://$(HOST):7450
            - --set=tls-cert=/secrets/hub.crt
            - --set=tls-key=/secrets/hub.key
            - --etcd=https://etcd-0.etcd:2379,https://etcd-1.etcd:2379,https://etcd-2.etcd:2379
            - --set=etcd-ca=/secrets/etcd-ca.crt
            - --set=etcd-cert=/secrets/etcd-client.crt
            - --set=etcd-key=/secrets/etcd-client.key
          ports:
            - {name: hosts, containerPort: 7450}
            - {name: admin, containerPort: 7451}
            - {name: peer, containerPort: 7452}
          startupProbe:
            httpGet: {path: /healthz, port: hosts, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: hosts, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: hosts, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          # The balancer learns only after a moment that a pod is going.
          lifecycle: {preStop: {exec: {command: [sleep, '5']}}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The sandbox makes namespaces and mounts a /proc, which the defaults forbid.
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: home, mountPath: /var/lib/mcphub}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: secrets, secret: {secretName: hub, defaultMode: 0440}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}

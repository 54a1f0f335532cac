# Three hubs and three members of etcd on one machine, behind a balancer. See docs/deploying.md.
name: mcphub

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-etcd: &etcd
  <<: *confined
  image: mcphub-etcd
  pull_policy: never
  command:
    - --data-dir=/data/etcd
    - --initial-cluster=etcd-0=https://etcd-0.etcd:2380,etcd-1=https://etcd-1.etcd:2380,etcd-2=https://etcd-2.etcd:2380
    - --listen-client-urls=https://0.0.0.0:2379
    - --listen-peer-urls=https://0.0.0.0:2380
    - --listen-metrics-urls=http://0.0.0.0:2381
    - --auto-compaction-retention=1h
    - --client-cert-auth
    - --trusted-ca-file=/run/secrets/etcd-ca.crt
    - --cert-file=/run/secrets/etcd-member.crt
    - --key-file=/run/secrets/etcd-member.key
    - --peer-client-cert-auth
    - --peer-trusted-ca-file=/run/secrets/etcd-ca.crt
    - --peer-cert-file=/run/secrets/etcd-member.crt
    - --peer-key-file=/run/secrets/etcd-member.key
  secrets: [etcd-ca.crt, etcd-member.crt, etcd-member.key]
  healthcheck:
    test: [CMD, curl, -fsS, 'http://127.0.0.1:2381/health']
    interval: 5s
    start_period: 30s

x-hub: &hub
  <<: *confined
  image: mcphub
  pull_policy: never
  # The sandbox makes namespaces and mounts a /proc, which the engine's defaults forbid.
  security_opt: ['no-new-privileges:true', seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  # A node is named after its hostname, and the others reach it there.
  command:
    - --listen=0.0.0.0:7450
    - --set=admin-listen=0.0.0.0:7451
    - --set=peer-listen=0.0.0.0:7452
    - --set=public-url=https://${MCPHUB_HOST:?set it to the name that teammates use}:7450
    - --set=tls-cert=/run/secrets/hub.crt
    - --set=tls-key=/run/secrets/hub.key
    - --etcd=https://etcd-0.etcd:2379,https://etcd-1.etcd:2379,https://etcd-2.etcd:2379
    - --set=etcd-ca=/run/secrets/etcd-ca.crt
    - --set=etcd-cert=/run/secrets/etcd-client.crt
    - --set=etcd-key=/run/secrets/etcd-client.key
  secrets: [mcphub-key, hub.crt, hub.key, etcd-ca.crt, etcd-client.crt, etcd-client.key]
  tmpfs: ['/tmp:exec,mode=1777']
  stop_grace_period: 30s
  depends_on:
    etcd-0: {condition: service_healthy}
    etcd-1: {condition: service_healthy}
    etcd-2: {condition: service_healthy}
  healthcheck:
    test: [CMD, curl, -fsSk, 'https://127.0.0.1:7450/readyz']
    interval: 5s
    start_period: 30s

services:
  etcd-0:
    <<: *etcd
    environment:
      ETCD_NAME: etcd-0
      ETCD_ADVERTISE_CLIENT_URLS: https://etcd-0.etcd:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: https://etcd-0.etcd:2380
    networks: {default: {aliases: [etcd-0.etcd]}}
    volumes: ['etcd-0:/data']
  etcd-1:
    <<: *etcd
    environment:
      ETCD_NAME: etcd-1
      ETCD_ADVERTISE_CLIENT_URLS: https://etcd-1.etcd:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: https://etcd-1.etcd:2380
    networks: {default: {aliases: [etcd-1.etcd]}}
    volumes: ['etcd-1:/data']
  etcd-2:
    <<: *etcd
    environment:
      ETCD_NAME: etcd-2
      ETCD_ADVERTISE_CLIENT_URLS: https://etcd-2.etcd:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: https://etcd-2.etcd:2380
    networks: {default: {aliases: [etcd-2.etcd]}}
    volumes: ['etcd-2:/data']

  hub-0:
    <<: *hub
    hostname: hub-0
    volumes: ['hub-0:/var/lib/mcphub']
  hub-1:
    <<: *hub
    hostname: hub-1
    volumes: ['hub-1:/var/lib/mcphub']
  hub-2:
    <<: *hub
    hostname: hub-2
    volumes: ['hub-2:/var/lib/mcphub']

  balancer:
    <<: *confined
    image: haproxy:lts
    ports: ['7450:7450', '7451:7451']
    volumes: ['./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro']
    depends_on: [hub-0, hub-1, hub-2]

volumes: {etcd-0: {}, etcd-1: {}, etcd-2: {}, hub-0: {}, hub-1: {}, hub-2: {}}

secrets:
  mcphub-key: {file: secrets/mcphub-key}
  hub.crt: {file: secrets/hub.crt}
  hub.key: {file: secrets/hub.key}
  etcd-ca.crt: {file: secrets/etcd-ca.crt}
  etcd-member.crt: {file: secrets/etcd-member.crt}
  etcd-member.key: {file: secrets/etcd-member.key}
  etcd-client.crt: {file: secrets/etcd-client.crt}
  etcd-client.key: {file: secrets/etcd-client.key}

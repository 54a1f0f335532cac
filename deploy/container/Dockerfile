# From the top of the checkout: docker build -f deploy/container/Dockerfile -t mcphub .
# Other targets: `package` holds only the .deb, and `etcd` is Debian's etcd, for deploy/cluster.

# Debian 12 with a Node.js that today's servers accept.
ARG BASE=node:22-bookworm-slim

FROM ${BASE} AS build
COPY . /src
RUN /src/deploy/package /out

FROM scratch AS package
COPY --from=build /out/ /

FROM ${BASE} AS etcd
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends curl etcd-client etcd-server \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o 10001 -g 10001 -m 0700 /data
USER 10001:10001
VOLUME /data
ENTRYPOINT ["etcd"]

FROM ${BASE} AS hub
# A fixed id, so that volumes fit the next image too.
RUN groupadd --gid 10001 mcphub \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/mcphub --shell /usr/sbin/nologin mcphub \
 && install -d -o mcphub -g mcphub -m 0700 /var/lib/mcphub
RUN --mount=from=package,target=/package apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /package/mcphub_*.deb curl tini \
 && rm -rf /var/lib/apt/lists/*
USER 10001:10001
ENV HOME=/var/lib/mcphub
# The key of the secrets is mcphub-key there, if that is mounted.
ENV CREDENTIALS_DIRECTORY=/run/secrets
WORKDIR /var/lib/mcphub
VOLUME /var/lib/mcphub
EXPOSE 7450 7451
ENTRYPOINT ["tini", "--", "mcphubd"]

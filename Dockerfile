# Any Debian whose python3 is 3.11 or newer.
ARG BASE_IMAGE=debian:bookworm-slim

# libatomic1 is for the Node.js inside Playwright.
FROM ${BASE_IMAGE} AS system
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates chromium fonts-liberation fonts-noto-cjk libatomic1 python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
COPY . /source
# Behind a company's proxy or index: --secret id=ca,src=BUNDLE.pem and --secret id=pip,src=pip.conf. Neither is kept.
RUN --mount=type=secret,id=ca --mount=type=secret,id=pip,target=/etc/pip.conf \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && python3 -m venv /opt/e2e-verify \
    && /opt/e2e-verify/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[browser,xlsx]'

FROM system
COPY --from=build /opt/e2e-verify /opt/e2e-verify
# Group 0 may write too, for platforms that choose the user's id themselves.
RUN useradd --uid 10001 --create-home verifier \
    && install --directory --owner verifier --group root --mode 775 /evidence
ARG SOURCE_SHA=unknown
LABEL org.opencontainers.image.title="e2e-verify" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.revision="${SOURCE_SHA}"
# `container` tells the tool where it is under engines that leave no other sign, such as Kubernetes with cgroup v2.
ENV PATH=/opt/e2e-verify/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LANG=C.UTF-8 \
    container=oci \
    E2E_EVIDENCE_DIR=/evidence \
    E2E_SOURCE_SHA=${SOURCE_SHA}
USER 10001
# The shipped files, so that `--workflow workflows/pilot-visual.json` is found.
WORKDIR /opt/e2e-verify/share/e2e-verification
# tini hands signals on, so that SIGTERM starts the cleanup, and reaps the browser's orphans.
ENTRYPOINT ["tini", "--", "e2e-verify"]
CMD ["doctor"]

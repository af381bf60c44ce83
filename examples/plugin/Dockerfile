# rankwire's image with this plugin in it: docker build -t rankwire-acme examples/plugin
ARG RANKWIRE_IMAGE=rankwire:0.3.0
FROM ${RANKWIRE_IMAGE}
USER 0
# The package is bound to the build, so that it leaves nothing but the plugin behind.
RUN --mount=target=/plugin python -m venv /tmp/pip \
    && /tmp/pip/bin/pip --python /opt/rankwire/bin/python install --no-cache-dir /plugin \
    && rm -r /tmp/pip
USER 65532:65532

# Any image with Python 3.15 or newer on its PATH.
ARG BASE_IMAGE=python:3.15-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/rankwire
COPY requirements/runtime.txt .
RUN /opt/rankwire/bin/pip install --require-hashes -r runtime.txt
COPY pyproject.toml README.md ./
COPY app app
RUN /opt/rankwire/bin/pip install --no-deps . && /opt/rankwire/bin/pip uninstall --yes pip

FROM ${BASE_IMAGE}
COPY --from=build /opt/rankwire /opt/rankwire
# The official images ship no bytecode for the standard library, and a read-only filesystem cannot cache it.
RUN /opt/rankwire/bin/rankwire --version \
    && /opt/rankwire/bin/python -c "import rankwire.webhook.run, rankwire.controller.run, uvloop"
USER 65532:65532
ENTRYPOINT ["/opt/rankwire/bin/rankwire"]
CMD ["serve", "--host=", "--port=10250", "--tls-cert=/tls/tls.crt", "--tls-key=/tls/tls.key"]

ARG BASE=ghcr.io/flant/shell-operator:v1.20.3

FROM ${BASE} AS python
# Every run is a new process on a read-only root, so all bytecode is compiled here.
RUN (command -v python3 || apk add --no-cache python3) \
 && python3 -m compileall -q "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

FROM python AS build
RUN python3 -m venv /tmp/tools && python3 -m venv --without-pip /opt/meshhooks
ENV PIP_PYTHON=/opt/meshhooks/bin/python PIP_NO_CACHE_DIR=1
COPY requirements/runtime.txt /src/
RUN /tmp/tools/bin/pip install -q --only-binary :all: --require-hashes -r /src/runtime.txt
COPY pyproject.toml README.md LICENSE /src/
COPY lib /src/lib
RUN /tmp/tools/bin/pip install -q --no-deps /src \
 && python3 -m compileall -q -f --invalidation-mode unchecked-hash /opt/meshhooks/lib

FROM python
COPY --from=build /opt/meshhooks /opt/meshhooks
COPY deploy/image/ /opt/meshhooks/bin/
COPY hooks /hooks
ENV PATH=/opt/meshhooks/bin:$PATH \
    DEBUG_UNIX_SOCKET=/tmp/shell-operator.socket \
    MESHHOOKS_MAY_RESTART=1
USER 65532:65532

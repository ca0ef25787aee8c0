# Any image with Python 3.11+ and pip will do. Give a digest to make the build repeatable.
ARG BASE=python:3.12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY operator operator
# The environment gets no pip of its own: nothing is installed at run time.
RUN python -m venv --without-pip /opt/venv \
 && python -m pip --python /opt/venv install --no-cache-dir --constraint operator/constraints.txt .

FROM ${BASE}
COPY --from=build /opt/venv /opt/venv
# pip has compiled our modules, and the root filesystem is read-only.
ENV PATH=/opt/venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["footprint-operator"]

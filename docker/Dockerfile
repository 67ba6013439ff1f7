FROM python:3.11-slim AS build
RUN pip install --no-cache-dir 'uv>=0.13,<0.14'
ENV UV_PROJECT_ENVIRONMENT=/opt/metersift
WORKDIR /source
COPY . .
RUN uv sync --locked --all-extras --no-dev --no-editable

FROM python:3.11-slim
COPY --from=build /opt/metersift /opt/metersift
RUN useradd --create-home --uid 1000 metersift \
    && install -d -o metersift -m 700 /workspace /artifacts
USER metersift
WORKDIR /home/metersift
ENV PATH=/opt/metersift/bin:$PATH METERSIFT_WORKSPACE=/workspace
CMD ["metersift", "serve"]

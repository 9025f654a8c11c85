# Build from the project's root: docker build -f deploy/Dockerfile -t agentconsole .
# For your own tools' packages, start another image FROM this one.
FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/agentconsole uv sync --frozen --no-dev --no-editable --extra mcp

FROM python:3.13-slim
RUN useradd --system --create-home agentconsole
COPY --from=build /opt/agentconsole /opt/agentconsole
ENV PATH=/opt/agentconsole/bin:$PATH AGENTCONSOLE_LOG_FORMAT=json
USER agentconsole
WORKDIR /home/agentconsole
EXPOSE 8000
ENTRYPOINT ["agentconsole"]
CMD ["serve", "--host", "0.0.0.0"]

FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /package/
COPY src /package/src
# The wheel carries the deployment as its starter project.
COPY scenecall.yaml worker.py /package/
COPY activities /package/activities
COPY golden /package/golden
COPY prompts /package/prompts
COPY workflows /package/workflows
RUN pip install --no-cache-dir --constraint /package/constraints.txt '/package[postgres,server,otel,mcp]' \
    && useradd --create-home --uid 10001 scenecall

WORKDIR /project
COPY scenecall.yaml worker.py prompts.loc[k] ./
COPY prompts prompts
COPY golden golden
COPY workflows workflows
COPY activities activities

USER 10001
CMD ["python", "worker.py"]

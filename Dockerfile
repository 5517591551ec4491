FROM python:3.13-slim AS build
WORKDIR /source
RUN python -m venv /opt/cachewatch
COPY requirements.txt .
RUN /opt/cachewatch/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/cachewatch/bin/pip install --no-cache-dir --no-deps . && /opt/cachewatch/bin/pip check

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home cachewatch && install -d -o cachewatch -g cachewatch -m 700 /data
COPY --from=build /opt/cachewatch /opt/cachewatch
ENV PATH=/opt/cachewatch/bin:$PATH CACHEWATCH_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=15s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["cachewatch"]
CMD ["serve", "--host", "0.0.0.0"]

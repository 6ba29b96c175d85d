# A dedicated server for the arena. From the top of the repository:
#   docker build -f deploy/Dockerfile -t foretick-arena .
#   docker run -i -p 7777:7777/udp foretick-arena foretick.arena:Arena --public-address HOST
# For your own game, install it beside Foretick and name it in CMD.

# The full image has the C compiler that Foretick's fast path needs.
FROM python:3.13 AS build
RUN python -m venv /opt/game
COPY pyproject.toml setup.py MANIFEST.in README.md LICENSE /foretick/
COPY src /foretick/src
RUN /opt/game/bin/pip install --no-cache-dir "/foretick[demo,metrics,online]"

FROM python:3.13-slim
COPY --from=build /opt/game /opt/game
USER 10001
EXPOSE 7777/udp
# No shell in between, so that SIGTERM reaches the server.
ENTRYPOINT ["/opt/game/bin/foretick", "serve"]
CMD ["foretick.arena:Arena"]

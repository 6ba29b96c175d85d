# Join codes on one small Linux server: TLS, the rendezvous and the relay. docs/online.md has the
# steps, and the ports to open. These come from a file called .env beside this one:
#
#   DOMAIN              the server's name
#   PUBLIC_IP           its IPv4 address
#   RENDEZVOUS_SECRET   each from `foretick token --new-key`
#   TURN_SECRET
#
# All three share the machine's network, since they must see the players' real addresses.

services:
  tls:
    image: caddy:2
    network_mode: host
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  rendezvous:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    network_mode: host
    restart: unless-stopped
    entrypoint: [/opt/game/bin/foretick, rendezvous]
    command:
      ["--address=:7700", "--proxy=127.0.0.1", "--turn=${PUBLIC_IP:?}", "--metrics=9777", "--site=/site"]
    volumes:
      - ./site:/site:ro
    environment:
      FORETICK_RENDEZVOUS_SECRET: ${RENDEZVOUS_SECRET:?}
      FORETICK_TURN_SECRET: ${TURN_SECRET:?}
    ulimits:
      nofile: 65536
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:7700/healthz")

  relay:
    image: coturn/coturn:4.6
    network_mode: host
    restart: unless-stopped
    # The secret goes into a copy of the configuration, since any user can read a command line.
    entrypoint: [sh, -c]
    command:
      - >-
        umask 077 &&
        { cat /foretick.conf; echo "static-auth-secret=$$TURN_SECRET"; } > /tmp/turnserver.conf &&
        exec turnserver -c /tmp/turnserver.conf --pidfile= --external-ip=$$PUBLIC_IP
    environment:
      PUBLIC_IP: ${PUBLIC_IP:?}
      TURN_SECRET: ${TURN_SECRET:?}
    volumes:
      - ./turnserver.conf:/foretick.conf:ro

volumes:
  certificates:

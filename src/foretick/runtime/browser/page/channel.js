// One WebRTC channel to a host's gateway. online/signalling.py has the messages that open it.

const VERSION = 1;
const OPEN_MS = 14_000; // the rendezvous hangs up after 15 s
const MOST_CANDIDATES = 8;
const MOST_WAITING = 2048; // datagrams
const MOST_UNSENT_BYTES = 16_384; // past this a datagram is lost, as it would be on a full link

export class Channel {
  /** @type {"opening" | "open" | "closed"} */
  state = "opening";
  reason = "";
  fingerprint = "";
  path = "direct";
  /** @type {{at: number, data: Uint8Array}[]} */
  #arrivals = [];
  /** @type {RTCPeerConnection | undefined} */
  #peer;
  /** @type {RTCDataChannel | undefined} */
  #data;
  #socket;
  #token = Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  #stun = "";
  #problem;

  /**
   * @param {string} url the rendezvous
   * @param {string} code
   * @param {string} known the host's fingerprint if this guest is coming back, or else ""
   */
  constructor(url, code, known) {
    const { host, hostname } = new URL(url);
    const name = `The rendezvous at ${host}`;
    this.#problem = `${name} cannot be reached: check the network, and that it is running.`;
    this.#socket = new WebSocket(url);
    this.#socket.onclose = () => this.#peer?.remoteDescription || this.#fail(this.#problem);
    this.#socket.onmessage = async ({ data }) => {
      try {
        const signal = JSON.parse(data);
        if (signal.type === "Greeting") {
          if (signal.version !== VERSION) this.#fail(`${name} runs another version of Foretick.`);
          this.#stun = `stun:${bracketed(signal.stun_host || hostname)}:${signal.stun_port}`;
          this.#send("BrowserLookup", { code, fingerprint: known });
        } else if (signal.type === "GatewayFound") await this.#offer(signal);
        else if (signal.type === "Answer" && !signal.reason) await this.#accept(signal.sdp);
        else this.#fail(String(signal.reason));
      } catch (error) {
        this.#fail(`This browser could not open a channel to the host (${error}).`);
      }
    };
    setTimeout(() => this.#fail(this.#problem), OPEN_MS);
  }

  /** @param {Uint8Array<ArrayBuffer>} datagram */
  send(datagram) {
    const data = this.#data;
    if (data?.readyState === "open" && data.bufferedAmount < MOST_UNSENT_BYTES) data.send(datagram);
  }

  /** All that has come, in one array. Each is its age in ms as an f32, its size as a u16, and itself. */
  take() {
    const arrivals = this.#arrivals.splice(0);
    if (!arrivals.length) return undefined;
    const all = new Uint8Array(arrivals.reduce((sum, { data }) => sum + 6 + data.length, 0));
    const view = new DataView(all.buffer);
    const now = performance.now();
    let end = 0;
    for (const { at, data } of arrivals) {
      view.setFloat32(end, now - at, true);
      view.setUint16(end + 4, data.length, true);
      all.set(data, end + 6);
      end += 6 + data.length;
    }
    return all;
  }

  close() {
    this.state = "closed";
    this.#socket.close();
    setTimeout(() => this.#peer?.close(), 500); // a goodbye may still be on its way out
  }

  /** @param {{fingerprint: string, relay: [string, number] | null, username: string, password: string}} found */
  async #offer({ fingerprint, relay, username, password }) {
    this.fingerprint = fingerprint;
    this.#problem = "The host was found, but does not answer: try again.";
    /** @type {RTCIceServer[]} */
    const iceServers = [{ urls: this.#stun }];
    if (relay) {
      const turn = `turn:${bracketed(relay[0])}:${relay[1]}`;
      iceServers.push({ urls: [turn, `${turn}?transport=tcp`], username, credential: password });
    }
    const peer = new RTCPeerConnection({ iceServers });
    const options = { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 };
    const data = peer.createDataChannel("game", options);
    this.#peer = peer;
    this.#data = data;
    data.binaryType = "arraybuffer";
    data.onmessage = (event) => {
      const size = event.data.byteLength;
      if (size < 2 ** 16 && this.#arrivals.length < MOST_WAITING) {
        this.#arrivals.push({ at: performance.now(), data: new Uint8Array(event.data) });
      }
    };
    data.onopen = async () => {
      await this.#notePath(peer);
      if (this.state === "opening") this.state = "open";
      this.#socket.close();
    };
    data.onclose = () => this.close();

    let candidates = 0;
    peer.onicecandidate = ({ candidate }) => {
      const [, , protocol, , ip, port, , kind] = candidate?.candidate.split(" ") ?? [];
      // A browser hides its own addresses behind mDNS names. The gateway hears from those anyway.
      const isUseful = protocol?.toLowerCase() === "udp" && /^[\d.]+$|:/.test(ip);
      if (isUseful && kind !== "host" && candidates++ < MOST_CANDIDATES) {
        this.#send("IceCandidate", { address: [ip, Number(port)] });
      }
    };
    const offer = await peer.createOffer();
    const line = (/** @type {string} */ key) => offer.sdp?.match(`a=${key}(\\S+)`)?.[1];
    this.#send("Offer", {
      source: "0.0.0.0",
      ice_user: line("ice-ufrag:"),
      ice_password: line("ice-pwd:"),
      certificate: line("fingerprint:sha-256 "),
    });
    await peer.setLocalDescription(offer);
  }

  /** @param {string} sdp */
  async #accept(sdp) {
    const hasRelay = (this.#peer?.getConfiguration().iceServers?.length ?? 0) > 1;
    const why = hasRelay ? "Nothing came back through the relay." : "The rendezvous has no relay.";
    this.#problem = `There is no direct path to the host. ${why}`;
    await this.#peer?.setRemoteDescription({ type: "answer", sdp });
  }

  /** The browser may move to a better path later. @param {RTCPeerConnection} peer */
  async #notePath(peer) {
    if (this.state === "closed") return;
    const stats = await peer.getStats();
    for (const each of stats.values()) {
      const pair = each.selected ? each : stats.get(each.selectedCandidatePairId ?? "");
      const local = pair && stats.get(pair.localCandidateId);
      if (local) this.path = local.relayProtocol ? "relay" : "direct";
    }
    setTimeout(() => this.#notePath(peer), 5000);
  }

  /** @param {string} type @param {object} fields */
  #send(type, fields) {
    if (this.#socket.readyState === WebSocket.OPEN) {
      this.#socket.send(JSON.stringify({ type, token: this.#token, ...fields }));
    }
  }

  /** @param {string} reason */
  #fail(reason) {
    if (this.state !== "opening") return;
    this.reason = reason;
    this.close();
  }
}

/** @param {string} host */
function bracketed(host) {
  return host.includes(":") && !host.startsWith("[") ? `[${host}]` : host;
}

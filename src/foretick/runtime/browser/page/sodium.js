// libsodium, for transport/browser_ciphers.py.

const TAG_BYTES = 16;
const KEY_BYTES = 32;

/**
 * Each function takes its arguments end to end in one array, since every array that crosses from
 * Python costs more than encrypting a packet. It returns undefined for what libsodium refuses.
 * @param {(options: object) => Promise<any>} instantiate the default export of libsodium.mjs
 */
export async function ciphersOf(instantiate) {
  const sodium = await instantiate({
    getRandomValue: () => crypto.getRandomValues(new Uint32Array(1))[0],
  });
  sodium._sodium_init();

  /** @type {(given: Uint8Array, size: number, call: (at: number, out: number) => number) => Uint8Array | undefined} */
  function run(given, size, call) {
    const at = sodium._malloc(given.length + size);
    const out = at + given.length;
    sodium.HEAPU8.set(given, at);
    const result = call(at, out) === 0 ? sodium.HEAPU8.slice(out, out + size) : undefined;
    sodium._free(at);
    return result;
  }

  return {
    /**
     * `given` is the key, the nonce, the associated data and the text. A nonce of 24 bytes means
     * XChaCha20. In the calls, the 0 after each length is its upper half.
     * @type {(given: Uint8Array, nonceBytes: number, dataBytes: number, seals: boolean) => Uint8Array | undefined}
     */
    aead(given, nonceBytes, dataBytes, seals) {
      const textBytes = given.length - KEY_BYTES - nonceBytes - dataBytes;
      const size = textBytes + (seals ? TAG_BYTES : -TAG_BYTES);
      if (size < 0) return undefined;
      const name = `_crypto_aead_${nonceBytes === 24 ? "x" : ""}chacha20poly1305_ietf_`;
      return run(given, size, (key, out) => {
        const nonce = key + KEY_BYTES;
        const data = nonce + nonceBytes;
        const text = data + dataBytes;
        return seals
          ? sodium[`${name}encrypt`](out, 0, text, textBytes, 0, data, dataBytes, 0, 0, nonce, key)
          : sodium[`${name}decrypt`](out, 0, 0, text, textBytes, 0, data, dataBytes, 0, nonce, key);
      });
    },

    /** @param {Uint8Array} given a secret key, and a public one */
    x25519: (given) =>
      run(given, KEY_BYTES, (at, out) => sodium._crypto_scalarmult(out, at, at + KEY_BYTES)),
  };
}

// A browser that cannot run the game, or even parse this, is left with the list of those that can.
// `Suspending` is what lets a blocking Python loop wait for the next frame.
if (window.RTCPeerConnection && window.WebAssembly && "Suspending" in WebAssembly) {
  document.getElementById("too-old")?.remove();
  import("./page.js");
}

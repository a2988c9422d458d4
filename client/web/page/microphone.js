// The microphone, as chunks of samples at the device's own rate.

const CHUNK_SECONDS = 0.1;
const LONGEST_CHUNK = 400_000; // samples; the server takes 1 MB at a time
const STALL_SECONDS = 4;
// These are made for speech, and would take the music for noise.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/** Call it in the tap itself, as iOS wants. It closes when the signal ends. */
export async function openMicrophone(signal, onLevel) {
  const context = new AudioContext();
  signal.addEventListener("abort", () => context.close());
  const loading = context.audioWorklet.addModule("capture.js");
  loading.catch(() => {}); // it is awaited below, unless the microphone is refused first
  const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW });
  const stop = () => {
    for (const track of stream.getTracks()) track.stop();
  };
  if (signal.aborted) stop();
  signal.throwIfAborted();
  signal.addEventListener("abort", stop);
  await loading;

  const node = new AudioWorkletNode(context, "capture");
  const batches = [];
  let wake = () => {};
  node.port.onmessage = ({ data }) => {
    batches.push(data);
    onLevel(level(data));
    wake();
  };
  // It writes only silence, but runs only while it leads somewhere.
  context.createMediaStreamSource(stream).connect(node).connect(context.destination);
  await context.resume();

  /** All that has come since the last chunk. It is empty if the microphone has stopped. */
  async function read() {
    const size = () => batches.length * (batches[0]?.length ?? 0);
    while (size() < CHUNK_SECONDS * context.sampleRate) {
      const came = await new Promise((resolve) => {
        wake = () => resolve(true);
        setTimeout(resolve, STALL_SECONDS * 1000);
      });
      if (!came) return new Blob();
    }
    return new Blob(batches.splice(0, Math.floor(LONGEST_CHUNK / batches[0].length)));
  }

  return { rate: context.sampleRate, read };
}

/** From 0 at -60 dB to 1 at full scale. */
function level(samples) {
  const power = samples.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / samples.length;
  return Math.max(0, 1 + Math.log10(power) / 6);
}

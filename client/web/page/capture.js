// The audio worklet: it posts the microphone's sound as 16-bit samples, a few blocks at a time.

const BATCH = 1024;

class Capture extends AudioWorkletProcessor {
  batch = new Int16Array(BATCH);
  filled = 0;

  process([[channel = []]]) {
    for (const sample of channel) {
      this.batch[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === BATCH) {
        this.port.postMessage(this.batch);
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);

// Seeded random numbers. Each purpose has its own stream, so that one never disturbs another.

export const STREAM = { weights: 1, batches: 2, sequences: 3, noise: 4 };

/** Chris Doty-Humphrey's small fast counting generator, in 32 bits. */
export class Random {
  private a = 0x9e3779b9 | 0;
  private b: number;
  private c: number;
  private count = 1;
  private spare = NaN;

  constructor(seed: number, stream: number) {
    [this.b, this.c] = [seed | 0, stream];
    for (let i = 0; i < 20; i++) this.uniform();
  }

  /** Strictly between 0 and 1. */
  uniform(): number {
    const drawn = (this.a + this.b + this.count) | 0;
    this.count = (this.count + 1) | 0;
    this.a = this.b ^ (this.b >>> 9);
    this.b = (this.c + (this.c << 3)) | 0;
    this.c = (((this.c << 21) | (this.c >>> 11)) + drawn) | 0;
    return ((drawn >>> 0) + 0.5) / 2 ** 32;
  }

  within(reach: number): number {
    return reach * (2 * this.uniform() - 1);
  }

  /** Marsaglia's polar method, which makes two at a time. */
  normal(): number {
    const kept = this.spare;
    this.spare = NaN;
    if (!Number.isNaN(kept)) return kept;
    for (;;) {
      const x = this.within(1);
      const y = this.within(1);
      const square = x * x + y * y;
      if (square >= 1) continue;
      const stretch = Math.sqrt((-2 * Math.log(square)) / square);
      this.spare = y * stretch;
      return x * stretch;
    }
  }
}

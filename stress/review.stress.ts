import { killReviews } from "./review-kills.ts";
import { reviewSequences } from "./review-model.ts";
import { SEED } from "./support.ts";

const SEQUENCES = Number(process.env.SEQUENCES ?? 10_000);

console.log(`SEED=${SEED}`);
console.log(await killReviews(Math.ceil(SEQUENCES / 50)));
console.log(`${SEQUENCES} sequences lost none of the user's text:`, await reviewSequences(SEQUENCES, SEED));

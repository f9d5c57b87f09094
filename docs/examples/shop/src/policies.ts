const POLICIES: [RegExp, string][] = [
  [/return|refund|send.*back/i, "Unused goods can be returned within 30 days, for a full refund."],
  [/deliver|ship|arrive/i, "Delivery takes three working days, and is free above 50 euros."],
  [/warranty|broke|crack/i, "Frames have a warranty of five years, and other parts of two."],
];

export function findPolicy(question: string): string {
  const found = POLICIES.find(([words]) => words.test(question));
  return found ? found[1] : "For anything else, ask in the shop.";
}

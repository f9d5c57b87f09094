"""Every verdict and mark. Pure: results and rules in; verdicts, and the samples that are still needed, out."""

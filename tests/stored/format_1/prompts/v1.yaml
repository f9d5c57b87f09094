system: |
  Answer{{#if n}} in {{n}} words{{/if}}.
user: "Q: {{query}}"
params: {seed: 1}

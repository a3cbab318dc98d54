# Built-in models. Prices are per million tokens; for DeepSeek they are the peak prices.
# GLM's USD prices are those of Z.ai.
as_of: "2026-12"
models:
  deepseek-flash: &deepseek-flash
    image_tokens: 2048  # Held for each image; well above the 384 reported as the most billed.
    prices:
      CNY: {cached_input: 0.04, input: 2, output: 8, off_peak: deepseek}
      USD: {cached_input: 0.006, input: 0.30, output: 1.20, off_peak: deepseek}
  deepseek-v4-flash: *deepseek-flash
  deepseek-v4-pro:
    prices:
      CNY: {cached_input: 0.30, input: 9, output: 27, off_peak: deepseek}
      USD: {cached_input: 0.044, input: 1.32, output: 3.96, off_peak: deepseek}
  glm-5.3-flash:
    always_thinks: true
    prices:
      CNY: {cached_input: 0.23, input: 0.8, output: 2.8}
      USD: {cached_input: 0.03, input: 0.15, output: 0.5}
  glm-5.3:
    always_thinks: true
    prices: &glm-5-prices
      CNY: {cached_input: 2, input: 8, output: 28}
      USD: {cached_input: 0.26, input: 1.4, output: 4.4}
  glm-5.2:
    prices: *glm-5-prices
  glm-5.1:
    prices:
      CNY:
        cached_input: 1.3
        input: 6
        output: 24
        # Whether 32K means 32,000 or 32,768 is not stated; this reading never undercounts.
        tiers: [{from_input_tokens: 32000, cached_input: 2, input: 8, output: 28}]
retired: [deepseek-chat, deepseek-reasoner]

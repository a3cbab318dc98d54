# Built-in models. Prices are per million tokens; for DeepSeek they are the peak prices.
# GLM's USD prices are those of Z.ai, and Kimi's those of api.moonshot.ai. Qwen's are Beijing's.
as_of: "2026-12"
models:
  deepseek-flash: &deepseek-flash
    kind: deepseek
    image_tokens: 2048  # Twice the documented 1,024, which was once 384.
    prices:
      CNY: {cached_input: 0.04, input: 2, output: 8, off_peak: deepseek}
      USD: {cached_input: 0.006, input: 0.30, output: 1.20, off_peak: deepseek}
  deepseek-v4-flash: *deepseek-flash
  deepseek-v4-pro:
    kind: deepseek
    prices:
      CNY: {cached_input: 0.30, input: 9, output: 27, off_peak: deepseek}
      USD: {cached_input: 0.044, input: 1.32, output: 3.96, off_peak: deepseek}
  glm-5.3-flash:
    kind: glm
    always_thinks: true
    image_tokens: 8192  # The open weights reportedly scale an image to 8,000 tokens at most.
    prices:
      CNY: {cached_input: 0.23, input: 0.8, output: 2.8}
      USD: {cached_input: 0.03, input: 0.15, output: 0.5}
  glm-5.3:
    kind: glm
    always_thinks: true
    prices: &glm-5-prices
      CNY: {cached_input: 2, input: 8, output: 28}
      USD: {cached_input: 0.26, input: 1.4, output: 4.4}
  glm-5.2:
    kind: glm
    prices: *glm-5-prices
  glm-5.1:
    kind: glm
    prices:
      CNY:
        cached_input: 1.3
        input: 6
        output: 24
        # Whether 32K means 32,000 or 32,768 is not stated; this reading never undercounts.
        tiers: [{from_input_tokens: 32000, cached_input: 2, input: 8, output: 28}]
  qwen-flash:  # Qwen's and Kimi's models were priced in October and November 2026.
    kind: qwen
    prices:
      CNY:
        cached_input: 0.03
        input: 0.15
        output: 1.5
        tiers:
          - {from_input_tokens: 128001, cached_input: 0.12, input: 0.6, output: 6}
          - {from_input_tokens: 256001, cached_input: 0.24, input: 1.2, output: 12}
  qwen-plus:
    kind: qwen
    prices:
      CNY:
        cached_input: 0.16
        input: 0.8
        output: 2
        thinking_output: 8
        tiers:
          - {from_input_tokens: 128001, cached_input: 0.48, input: 2.4, output: 20, thinking_output: 24}
          - {from_input_tokens: 256001, cached_input: 0.96, input: 4.8, output: 48, thinking_output: 64}
  qwen-max:
    kind: qwen
    prices:
      CNY: {cached_input: 0.48, input: 2.4, output: 9.6}
  qwen3.8-flash:
    kind: qwen
    image_tokens: &qwen-image 16400  # 16,384 at its highest resolution, and the marks around it.
    prices:
      CNY: {cached_input: 0.1, input: 0.8, cache_write: 1.25, output: 2.7}
  qwen3.8-max:
    kind: qwen
    image_tokens: *qwen-image
    prices:
      CNY: {cached_input: 1.5, input: 12, cache_write: 15, output: 36}
  qwen3.7-plus:
    kind: qwen
    image_tokens: *qwen-image
    prices:
      CNY:  # The list price. A discount of 20% has no stated end.
        cached_input: 0.4
        input: 2
        output: 8
        tiers: [{from_input_tokens: 256001, cached_input: 1.2, input: 6, output: 24}]
  qwen4-max:
    kind: qwen
    prices:
      CNY: {cached_input: 0.5, input: 10, cache_write: 12.5, output: 30}
  kimi-k2.6:
    kind: kimi
    prices:
      CNY: {cached_input: 1.1, input: 6.5, output: 27}
      USD: {cached_input: 0.16, input: 0.95, output: 4}
  kimi-k3:
    kind: kimi
    always_thinks: true
    prices:
      CNY: {cached_input: 2, input: 20, cache_write: 20, output: 100}
      USD: {cached_input: 0.3, input: 3, cache_write: 3, output: 15}
  kimi-k3.1-pro:
    kind: kimi
    always_thinks: true
    prices:
      CNY: {cached_input: 1.3, input: 13, cache_write: 13, output: 68}
      USD: {cached_input: 0.2, input: 2, cache_write: 2, output: 10}
  kimi-k3.1-pro-highspeed:
    kind: kimi
    always_thinks: true
    prices:
      CNY: {cached_input: 1.3, input: 26, cache_write: 26, output: 136}
      USD: {cached_input: 0.2, input: 4, cache_write: 4, output: 20}
  doubao-seed-2-1-lite-260915:  # Priced in November 2026, as is the next.
    kind: doubao
    prices:
      CNY: {cached_input: 0.16, input: 0.8, output: 2.7}
  doubao-seed-2-1-pro-260915:
    kind: doubao
    prices:
      CNY: {cached_input: 1.2, input: 6, output: 30}
  doubao-seed-2-1-turbo-260628:  # Priced in August 2026.
    kind: doubao
    prices:
      CNY: {cached_input: 0.6, input: 3, output: 15}
  embedding-3:
    kind: glm
    batch_size: 64
    prices:
      CNY: {input: 0.5}
  text-embedding-v4:
    kind: qwen
    batch_size: 10
    prices:
      CNY: {input: 0.5}
      USD: {input: 0.072}
  text-embedding-3-small:
    kind: openai
    batch_size: &openai-batch 128  # It takes 2,048, but that reply would be over 100 MB.
    prices:
      USD: {input: 0.02}
  text-embedding-3-large:
    kind: openai
    batch_size: *openai-batch
    prices:
      USD: {input: 0.13}
retired: [deepseek-chat, deepseek-reasoner]

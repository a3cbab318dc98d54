currency: CNY

budget:
  daily: 200                # The hard cap for scenes that are not critical.
  critical_ceiling: 400     # Optional: this stops critical scenes too.
  timezone: Asia/Shanghai

providers:
  deepseek:
    kind: deepseek
    api_key_env: DEEPSEEK_API_KEY
  glm:
    kind: glm
    api_key_env: GLM_API_KEY
    filed_models: []        # 算法备案: list glm-5.3-flash here, once it is confirmed, to turn it on.

scenes:
  summarize:
    prompt: summarize
    version: v1
    routes: [deepseek/deepseek-flash, glm/glm-5.3-flash]

  triage:
    prompt: triage
    version: v1
    routes: [deepseek/deepseek-flash, glm/glm-5.3-flash]
    output_schema:
      type: object
      properties:
        summary: {type: string}
        category: {enum: [billing, delivery, product, other]}
        urgent: {type: boolean}
      required: [summary, category, urgent]
      additionalProperties: false

  safety_notice:
    prompt: safety_notice
    version: v1
    routes: [deepseek/deepseek-flash, glm/glm-5.3-flash]
    critical: true          # Goes on when the daily budget is spent.

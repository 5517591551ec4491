// Records the token usage of LLM calls in Cachewatch. Copy this file into your service; it has no dependencies.
// Set CACHEWATCH_URL and CACHEWATCH_KEY (an ingest key). No prompt text is sent.

type Json = Record<string, any>;
export type Labels = Partial<Record<
  | "prompt" | "prompt_version" | "release" | "environment" | "service" | "provider" | "model" | "route" | "tool"
  | "tenant" | "cache_scope" | "service_tier" | "region" | "kind" | "conversation" | "task", string>>;

const MAX_WAITING = 10_000;
const BATCH = 1000;
const env: Json = (globalThis as Json).process?.env ?? {};
const waiting = { calls: [] as string[], tasks: [] as string[] };
let timer: any;
let pause = 1000;
let overflow = 0;
let sending = Promise.resolve(true);

/** Times a call and records its response. Give `model` too, so that a failed call can be recorded. */
export async function track<T>(labels: Labels, send: () => PromiseLike<T>): Promise<T> {
  const call = new Call(labels);
  const response = await call.attempt(send);
  call.read(response);
  call.finish(true);
  return response;
}

/** The same for a stream: yields its events, and records the call when the loop over them ends. */
export async function trackStream<T>(
  labels: Labels,
  send: () => AsyncIterable<T> | PromiseLike<AsyncIterable<T>>,
): Promise<AsyncGenerator<T>> {
  const call = new Call(labels);
  const events = await call.attempt(send);
  return (async function* () {
    let whole = false;
    try {
      for await (const event of events) {
        call.read(event, true);
        yield event;
      }
      whole = true;
    } catch (error) {
      call.failed = true;
      throw error;
    } finally {
      call.finish(whole);
    }
  })();
}

export function endTask(task: string, outcome: "completed" | "failed"): void {
  enqueue("tasks", { task, outcome, timestamp: Date.now() });
}

/** Sends what is waiting; false if it could not. Await it before `process.exit` or the end of a serverless handler. */
export function flush(): Promise<boolean> {
  return (sending = sending.then(sendAll));
}

class Call {
  failed = false;
  private labels: Labels;
  private fields: Json = { timestamp: Date.now(), usage: {} };
  private started = performance.now();

  constructor(labels: Labels) {
    this.labels = Object.fromEntries(Object.entries(labels ?? {}).filter(([, value]) => value != null));
  }

  async attempt<T>(send: () => T | PromiseLike<T>): Promise<T> {
    try {
      return await send();
    } catch (error) {
      this.finish(false);
      throw error;
    }
  }

  read(event: any, streamed = false): void {
    try {
      if (streamed && hasToken(event)) this.fields.ttft_ms ??= performance.now() - this.started;
      this.failed ||= event.type === "error" || event.type === "response.failed";
      const part = event.type === "message_start" ? event.message : (streamed && event.response) || event;
      const diagnosis = part.diagnostics ?? part.delta?.diagnostics ?? part.prompt_cache_diagnostics;
      const miss = diagnosis?.cache_miss_reason ?? diagnosis;
      merge(this.fields, {
        id: part.id || part.responseId || part.$metadata?.requestId,
        model: part.model || part.modelVersion,
        usage: part.usage ?? part.usageMetadata ?? part.metadata?.usage,
        service_tier: part.service_tier ?? part.serviceTier?.type,
        miss_reason: miss?.type === "cache_hit" ? null : (miss?.reason ?? miss?.type),
      });
    } catch {
      warn("could not read a response");
    }
  }

  finish(whole: boolean): void {
    const counted = Object.keys(this.fields.usage).length > 0;
    const failed = this.failed || !(whole || counted);
    if (!counted && !failed) return warn("dropped a call with no usage; an OpenAI chat stream needs include_usage");
    enqueue("calls", {
      id: `${this.fields.timestamp}-${Math.random().toString(36).slice(2)}`,
      model: failed ? "unknown" : undefined,
      release: env.CACHEWATCH_RELEASE || env.VERCEL_GIT_COMMIT_SHA || env.RENDER_GIT_COMMIT
        || env.RAILWAY_GIT_COMMIT_SHA || env.HEROKU_BUILD_COMMIT || env.K_REVISION || env.GITHUB_SHA || env.CI_COMMIT_SHA,
      environment: env.CACHEWATCH_ENVIRONMENT,
      service: env.CACHEWATCH_SERVICE,
      ...this.fields,
      ...this.labels,
      duration_ms: performance.now() - this.started,
      ...(failed && { kind: "failed" }),
    });
  }
}

function hasToken(event: Json): boolean {
  if (typeof event.type === "string") return event.type === "content_block_delta" || event.type.endsWith(".delta");
  const delta: Json = event.choices?.[0]?.delta ?? {};
  return Object.keys(delta).some((name) => name !== "role" && delta[name]) || !!(event.candidates ?? event.contentBlockDelta);
}

/** A stream's counters are cumulative, so the later one stands, but a null says nothing. */
function merge(into: Json, later: Json): void {
  for (const [name, value] of Object.entries(later)) {
    if (value == null || name === "__proto__") continue;
    if (typeof value === "object" && !Array.isArray(value)) merge((into[name] ??= {}), value);
    else into[name] = value;
  }
}

function enqueue(endpoint: keyof typeof waiting, record: Json): void {
  if (!isOn()) return;
  try {
    if (waiting[endpoint].length < MAX_WAITING) waiting[endpoint].push(JSON.stringify(record));
    else overflow++;
  } catch {
    warn("dropped a record that was not JSON");
  }
  // This timer keeps Node alive until the batch has had one try.
  timer ??= setTimeout(flush, 250);
}

async function sendAll(): Promise<boolean> {
  clearTimeout(timer);
  timer = undefined;
  if (overflow) warn(`dropped ${overflow} record(s): ${MAX_WAITING} were already waiting`);
  overflow = 0;
  try {
    for (const [endpoint, lines] of Object.entries(waiting)) {
      while (lines.length) {
        const batch = lines.slice(0, BATCH);
        await post(endpoint, batch);
        lines.splice(0, batch.length);
      }
    }
    pause = 1000;
    return true;
  } catch (error) {
    warn(`could not send ${waiting.calls.length + waiting.tasks.length} record(s), and will retry while it runs: ${error}`);
    clearTimeout(timer);
    timer = setTimeout(flush, pause);
    timer.unref?.();
    pause = Math.min(pause * 2, 60_000);
    return false;
  }
}

async function post(endpoint: string, lines: string[]): Promise<void> {
  const response = await fetch(`${env.CACHEWATCH_URL.replace(/\/+$/, "")}/api/v1/${endpoint}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${env.CACHEWATCH_KEY}`, "Content-Type": "application/x-ndjson" },
    body: lines.join("\n"),
    redirect: "manual",
    signal: AbortSignal.timeout(10_000),
  });
  const { rejected } = ((await response.json().catch(() => null)) ?? {}) as Json;
  if (response.status >= 500 || response.status === 408 || response.status === 429) throw new Error(`HTTP ${response.status}`);
  if (rejected?.length) warn(`dropped ${rejected.length} record(s): ${rejected[0].field} ${rejected[0].message}`);
  else if (!response.ok || !rejected) warn(`dropped ${lines.length} record(s): HTTP ${response.status}; check the URL and key`);
}

function isOn(): boolean {
  return Boolean(env.CACHEWATCH_URL && env.CACHEWATCH_KEY);
}

function warn(message: string): void {
  if (isOn()) console.warn(`Cachewatch ${message}`);
}

// Kafka's settings name cipher suites as IANA does. OpenSSL has names of its own for those before TLS 1.3.

const TLS_1_3 = /^TLS_(AES_128_GCM_SHA256|AES_256_GCM_SHA384|CHACHA20_POLY1305_SHA256)$/;
const TLS_1_2 =
  /^TLS_(ECDHE_ECDSA|ECDHE_RSA|DHE_RSA|RSA)_WITH_(AES_128_(?:GCM_SHA256|CBC_SHA(?:256)?)|AES_256_(?:GCM_SHA384|CBC_SHA(?:256|384)?)|CHACHA20_POLY1305_SHA256)$/;

/** AES-128 leads, as the cheapest. The key exchanges are no stronger than it. */
export const DEFAULT_CIPHER_SUITES: readonly string[] = [
  "AES_128_GCM_SHA256",
  "AES_256_GCM_SHA384",
  "CHACHA20_POLY1305_SHA256",
].flatMap((cipher) => [`TLS_${cipher}`, `TLS_ECDHE_ECDSA_WITH_${cipher}`, `TLS_ECDHE_RSA_WITH_${cipher}`]);

export function isCipherSuite(name: string): boolean {
  return protocolOf(name) !== undefined;
}

/** The one version of TLS, among those that we speak, that can use the suite. */
export function protocolOf(suite: string): string | undefined {
  return TLS_1_3.test(suite) ? "TLSv1.3" : TLS_1_2.test(suite) ? "TLSv1.2" : undefined;
}

export function openSslName(suite: string): string {
  const [, exchange, cipher] = TLS_1_2.exec(suite) ?? [];
  if (cipher === undefined) return suite;
  const short = cipher.replace("AES_", "AES").replace("CBC_", "").replace("POLY1305_SHA256", "POLY1305");
  return (exchange === "RSA" ? short : `${exchange}_${short}`).replaceAll("_", "-");
}

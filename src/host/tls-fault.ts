/** OpenSSL's and Node's names for a handshake that trying again will not mend. */
export const TLS_FAULT = /CERT|^ERR_SSL_|^ERR_TLS_|^UNABLE_TO_|^EPROTO$|^INVALID_(CA|PURPOSE)$/;

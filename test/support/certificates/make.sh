#!/bin/sh
# Makes the files in this folder, with OpenSSL 3 and keytool. They last a hundred years, and protect nothing.
set -eu
cd "$(dirname "$0")"
rm -f ./*.pem ./*.key ./*.p12 ./*.jks
EC="ec -pkeyopt ec_paramgen_curve:P-256"
LOCAL="subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1"
PASSWORD=store-secret

authority() { # name, subject, and any more options
  name=$1 subject=$2; shift 2
  openssl req -config /dev/null -x509 -newkey $EC -noenc -days 36500 -subj "$subject" -keyout $name.key -out $name.pem \
    -addext basicConstraints=critical,CA:true -addext keyUsage=keyCertSign "$@" 2>/dev/null
}
leaf() { # name, issuer, kind of key, subject, and any more options
  name=$1 issuer=$2 kind=$3 subject=$4; shift 4
  openssl req -config /dev/null -x509 -newkey $kind -noenc -days 36500 -utf8 -subj "$subject" -keyout $name.key \
    -out $name.pem -CA $issuer.pem -CAkey $issuer.key -addext basicConstraints=CA:false "$@" 2>/dev/null
}
store() { # file, name, and any more options
  file=$1 name=$2; shift 2
  openssl pkcs12 -export -in $name.pem -inkey $name.key -certfile ca.pem -passout pass:$PASSWORD -out $file "$@"
}
trust() { # file, and any more options
  file=$1; shift
  keytool -importcert -noprompt -alias ca -file ca.pem -keystore $file -storepass $PASSWORD "$@"
}

authority ca "/CN=Test CA"
authority other-ca "/CN=Other CA"
authority middle "/CN=Middle CA" -CA ca.pem -CAkey ca.key
leaf broker ca rsa:2048 /CN=broker -addext $LOCAL
leaf renewed ca "$EC" /CN=broker -addext $LOCAL
leaf elsewhere ca "$EC" /CN=broker -addext subjectAltName=DNS:elsewhere.invalid
leaf server-only ca "$EC" /CN=broker -addext $LOCAL -addext extendedKeyUsage=serverAuth
leaf chained middle "$EC" /CN=broker -addext $LOCAL
leaf alice ca "$EC" /O=Example/OU=Apps/CN=alice
leaf bob ca "$EC" /CN=bob
leaf stranger other-ca "$EC" /CN=broker -addext $LOCAL
leaf odd ca "$EC" '/DC=org/C=DE/street=Weg 1/O=Müller, Söhne \+ Co; <"x">/OU=a+UID=b/title=Dr/CN= #a=b\\ /emailAddress=odd@example.org'
cp renewed.key expired.key
openssl req -config /dev/null -new -key expired.key -subj /CN=broker -addext $LOCAL |
  openssl x509 -req -copy_extensions copy -CA ca.pem -CAkey ca.key -days -1 -out expired.pem

for name in broker alice bob; do store $name.p12 $name; done
# The salt's length is the default, and so is left out of the certificate.
openssl req -config /dev/null -x509 -key broker.key -days 36500 -subj /CN=pss -out pss.pem \
  -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:20
openssl pkcs12 -export -in pss.pem -inkey broker.key -passout pass:$PASSWORD -out pss.p12
store legacy.p12 broker -legacy
openssl pkcs12 -export -nokeys -in ca.pem -passout pass:$PASSWORD -out openssl-trust.p12
openssl pkcs8 -topk8 -in broker.key -passout pass:$PASSWORD -out encrypted.key
openssl rsa -traditional -aes256 -in broker.key -passout pass:$PASSWORD -out traditional.key
trust trust.p12
trust legacy-trust.p12 -J-Dkeystore.pkcs12.legacy
trust real.jks -storetype JKS
# A key with its chain, and a trusted authority that is not of that chain.
keytool -importkeystore -srckeystore broker.p12 -srcstorepass $PASSWORD -destkeystore keytool.jks -deststorepass $PASSWORD
keytool -importcert -noprompt -alias other -file other-ca.pem -keystore keytool.jks -storepass $PASSWORD
rm ca.key other-ca.key middle.key

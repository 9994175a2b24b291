// Command oidc-server is an OpenID provider on port 8080 that logs everyone in as one user, and
// asks nothing.
//
//	oidc-server ISSUER
package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"
)

type object = map[string]any

var encode = base64.RawURLEncoding.EncodeToString

func main() {
	issuer := os.Args[1]
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		log.Fatal(err)
	}
	serve("/.well-known/openid-configuration", func(*http.Request) object {
		return object{
			"issuer":                 issuer,
			"authorization_endpoint": issuer + "/authorize",
			"token_endpoint":         issuer + "/token",
			"jwks_uri":               issuer + "/keys",
		}
	})
	serve("/keys", func(*http.Request) object {
		public := object{"kty": "RSA", "alg": "RS256", "n": encode(key.N.Bytes()), "e": "AQAB"}
		return object{"keys": []object{public}}
	})
	// The code is the client's name, so that nothing need be remembered.
	http.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		back := url.Values{"code": {r.FormValue("client_id")}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	serve("/token", func(r *http.Request) object {
		token := sign(key, object{
			"iss":            issuer,
			"aud":            r.FormValue("code"),
			"sub":            "user",
			"email":          "user@example.com",
			"email_verified": true,
			"exp":            time.Now().Add(time.Hour).Unix(),
		})
		return object{"id_token": token, "access_token": token, "token_type": "Bearer", "expires_in": 3600}
	})
	log.Fatal(http.ListenAndServe(":8080", nil))
}

func serve(path string, answer func(*http.Request) object) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(answer(r))
	})
}

func sign(key *rsa.PrivateKey, claims object) string {
	body, _ := json.Marshal(claims)
	text := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(body)
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	if err != nil {
		log.Fatal(err)
	}
	return text + "." + encode(signature)
}

identity + {serves: labelled("istio.io/waypoint-for")}

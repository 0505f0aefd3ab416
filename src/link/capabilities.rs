//! Finding what an identified robot is fitted with. Only the robot's own denial means "absent", and never a timeout.

use super::{HandshakeError, Identity, Link, LinkError, Transport, exchange::unless_closed};
use khepera_protocol::{Dialect, Light, Report, Sense};
use std::time::Duration;
use tokio::time::Instant;

/// One denial can be the reply to a damaged request.
const REQUIRED_DENIAL_COUNT: usize = 3;
const MIN_ATTEMPTS: usize = 5;
/// For a capability that the robot must not drive without knowing.
const REQUIRED_TIMEOUT: Duration = Duration::from_secs(3);

impl<S: Transport> Link<S> {
    /// The first value that `extract` finds in a reply, or None after denials: refusals, or replies without one.
    async fn probe_sensor<T>(
        &mut self,
        sensor: Sense,
        timeout: Duration,
        extract: impl Fn(Report) -> Option<T>,
    ) -> Result<Option<T>, HandshakeError> {
        let end = Instant::now() + timeout;
        let mut denial_count = 0;
        let mut attempt_count = 0;
        while let Some(request) = self.phrases.read(sensor).filter(|_| denial_count < REQUIRED_DENIAL_COUNT) {
            if attempt_count >= MIN_ATTEMPTS && Instant::now() >= end {
                return Err(HandshakeError::Unanswered(request.to_string()));
            }
            attempt_count += 1;
            match unless_closed(self.ask(&request).await)?.map(&extract) {
                Ok(Some(value)) => return Ok(Some(value)),
                Ok(None) | Err(LinkError::Refused(_)) => denial_count += 1,
                Err(LinkError::Broken(error))
                    if (sensor, self.phrases.dialect) == (Sense::Light, Dialect::Khepera3)
                        && let [letter @ (b'n' | b'o'), b',', ..] = error.received[..] =>
                {
                    self.phrases.fittings.light_letter = letter;
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }

    pub async fn probe_light(&mut self) -> Result<Option<Light>, HandshakeError> {
        let extract = |report| if let Report::Light(light) = report { Some(light) } else { None };
        self.probe_sensor(Sense::Light, REQUIRED_TIMEOUT, extract).await
    }

    pub async fn detect_capabilities(&mut self, identity: &mut Identity) -> Result<(), HandshakeError> {
        // A III's reply has one of two letters, and a IV's readings rise or fall.
        if matches!(identity.dialect, Dialect::Khepera3 | Dialect::Khepera4) {
            identity.light = self.probe_light().await?;
        }

        let extract_battery = |report| if let Report::Battery(battery) = report { battery } else { None };
        match self.probe_sensor(Sense::Battery, Duration::ZERO, extract_battery).await {
            // Polling it during the run does no harm if it is absent.
            Err(HandshakeError::Unanswered(_)) => {}
            battery => {
                identity.battery = battery?;
                self.phrases.fittings.battery = identity.battery.is_some();
            }
        }

        // Without the module, an e-puck gives zeros or no readings.
        let extract_ground = |report| match report {
            Report::Ground(ground) if ground.0.iter().any(|&reading| reading > 0) => Some(ground),
            _ => None,
        };
        let module = self.probe_sensor(Sense::Ground, REQUIRED_TIMEOUT, extract_ground).await?;
        self.phrases.fittings.ground_module = module.is_some();
        identity.ground = module.unwrap_or(identity.ground);

        // It only names the robot.
        for request in self.phrases.version().iter().cycle().take(MIN_ATTEMPTS) {
            if let Ok(Report::Text(reply)) = unless_closed(self.ask(request).await)? {
                identity.version = reply.trim_start_matches("v,").into();
                break;
            }
        }
        Ok(())
    }
}
